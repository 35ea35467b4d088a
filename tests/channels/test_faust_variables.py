import subprocess
import sys

from faust.types.settings import Settings

BUILD = """
import asyncio, os
before = dict(os.environ)
from nightrun.settings import KafkaSettings
from nightrun_notifier.app import build_app

async def main():
    app = build_app(KafkaSettings(kafka_bootstrap="127.0.0.1:1"), print)
    app.finalize()
    print(app.conf.id, app.conf.broker[0], app.conf.consumer_auto_offset_reset, app.conf.debug, app.fixups)
    print(dict(os.environ) == before)

asyncio.run(main())
"""
AT_IMPORT = ("LOOP", "DEBUG", "DATADIR", "WORKDIR", "BLOCKING_TIMEOUT", "CONSOLE_PORT", "WEB_PORT", "STRICT")


def test_no_variable_reaches_faust_and_all_stay_for_the_channels():
    names = [setting.env_name for setting in Settings.SETTINGS.values() if setting.env_name]
    names += [prefix + name for prefix in ("F_", "FAUST_") for name in AT_IMPORT]
    variables = dict.fromkeys([*names, "DJANGO_SETTINGS_MODULE", "DEVLOG", "NO_CYTHON"], "2.3.1")
    del variables["APP_ENV_PREFIX"]  # It would hide the others.
    built = subprocess.run([sys.executable, "-c", BUILD], env=variables, capture_output=True, text=True, check=False)
    assert (built.stdout.split()[1:], built.stderr) == (["kafka://127.0.0.1:1", "latest", "False", "[]", "True"], "")
    assert built.stdout.split()[0].endswith("notifier")
