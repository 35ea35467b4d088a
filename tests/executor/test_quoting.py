import re
import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nightrun_executor.shell.quoting import rewrite_command, rewrite_path
from nightrun_executor.tries import CannotStartError

EXTENDED = [["bash"], ["ksh"]]
SHELLS = [["/bin/sh"], ["bash", "--posix"], *EXTENDED]
HOSTILE = '"; touch x; $(touch y)'
PIECES = [*"'\"`\\$*?[]~#;&|<>(){}=é \t\n", "a", "{a,b}", "touch x", "$(touch y)", "`touch z`", "$$G", "EOF"]
values = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)

# Each prints its value between angle brackets.
WHOLE = [
    'show "$$G"',
    "show '$${G}'",
    'V=$$(G); show "$V"',
    'show "${UNSET:-$$G}"',
    'set -- ${UNSET:-"$$G"}; [ $# -le 1 ] && show "${1-}"',  # Ksh makes no word of an empty one.
    "printf %s \"$(show '$$G')\"",
    'printf %s "$( (case a in a) show "$$G";; esac) )"',
    "printf %s \"$(case a in a) show '$$G';; esac)\"",
    'printf %s "`show "$$G"`"',
    'printf %s "`show \\"$$G\\"`"',
    'V=`W=\\`show \'$$G\'\\`; printf %s "$W"`; printf %s "$V"',
    "# it's $$G\nshow \"$$G\" # don't",
    ': a#b \\\' "\'" $((1 << 2)); show "$$G"',
    'V=$(cat <<EOF\n<$$G>\nEOF\n); printf %s "$V"',
    "V=$(cat <<-'EOF'\n\t<$$G>\n\tEOF\n); printf %s \"$V\"",
    "V=$(cat <<EOF\n$(show '$$G')\nEOF\n); printf %s \"$V\"",
    ": <<A <<\\B\nit's\nA\n\"$$G\nB\nshow '$$G'",
    'V="x$$G"; W="$V$$G"; show "${W#x$$G}"',
]
WHOLE_IN_EXTENDED = [
    "show $'$$G'",
    "V=$'\\'$$G\\t'; V=${V#?}; show \"${V%$'\\t'}\"",
    ": $'it\\'s'; show \"$$G\"",
    'show $"$$G"',
    "[[ x$$G == \"x$$G\" && ( a < b || -n '$$G' ) ]] && show '$$G'",
    '[[ 1 -lt 2 && "x$$G" != -eq ]] && show "$$G"',
    "(( 1 << 2 )) && show '$$G'\n: <<2\n2",
    "for ((i = 0; i < 1; i++)); do show '$$G'; done",
    'A=(x "$$G" \'$$G\'); [[ ${#A[@]} == 3 ]] && show "${A[2]}"',
    'V=$(cat <<< "<$$G>"); printf %s "$V"',
    "cat <(show '$$G')",
    "printf %s \"$(cat <(show '$$G'))\"",
    'V=x; show "${V/x/$$G}"',
    'V="x$$G"; V="${V/x$$G/}"; show "$V$$G"',
    "printf %s \"$(case a in a) : ;& b) show '$$G';; esac)\"",
    "function f { show '$$G'; }; f",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quoting")
    (folder / "a").touch()
    return folder


def shown(folder, text, value, rewrite=rewrite_command, shells=SHELLS):
    held = {}

    def hold(part):
        held[name := f"held{len(held)}"] = part
        return f"${{{name}}}"

    rewritten = rewrite(text, {"G": value}, hold)
    script = """show() { for word; do printf '<%s>' "$word"; done; }\n"""
    script += rewritten if rewrite is rewrite_command else f"show {rewritten}"
    environment = {"PATH": "/usr/bin:/bin", "HOME": "/home", **held}
    runs = [subprocess.run([*sh, "-c", script], env=environment, cwd=folder, capture_output=True) for sh in shells]
    assert [path.name for path in folder.iterdir()] == ["a"]
    assert {(run.stdout, run.stderr) for run in runs} == {(runs[0].stdout, b"")}, script
    return runs[0].stdout.decode()


@settings(max_examples=40)
@given(values)
@example(HOSTILE)
@example("*")
@example("")
def test_a_value_arrives_as_it_is_wherever_it_is_quoted(folder, value):
    printed = shown(folder, "\nprintf '\\0'\n".join(WHOLE), value).split("\0")
    assert dict(zip(WHOLE, printed, strict=True)) == dict.fromkeys(WHOLE, f"<{value}>")


@settings(max_examples=40)
@given(values)
@example(HOSTILE)
@example("a[$(touch x)] & \\1")
@example("")
def test_the_same_holds_in_what_only_bash_and_ksh_can_say(folder, value):
    printed = shown(folder, "\nprintf '\\0'\n".join(WHOLE_IN_EXTENDED), value, shells=EXTENDED).split("\0")
    assert dict(zip(WHOLE_IN_EXTENDED, printed, strict=True)) == dict.fromkeys(WHOLE_IN_EXTENDED, f"<{value}>")


@given(values)
@example(HOSTILE)
@example("&{a,b} |{a,b} ){a,b}")
@example("* ? [a] {a,b} {1..3} @(a) ~(i)A")
def test_outside_quotes_a_value_splits_into_words_and_matches_no_file(folder, value):
    words = "".join(f"<{word}>" for word in re.findall(r"[^ \t\n]+", value))
    assert shown(folder, 'show $$G; printf %s "$(show $$G)" "`show $$G`"', value) == words * 3


@given(values)
@example(HOSTILE)
def test_a_value_in_a_path_is_one_word(folder, value):
    assert shown(folder, "~/a b/$$G'\"", value, rewrite_path) == f"</home/a b/{value}'\">"


@pytest.mark.parametrize(
    ("command", "value", "expected"),
    [
        ("show $$G/*", ".", "<./a>"),
        ("show $(( ($$(G) + 1) * 2 ))", "20", "<42>"),
        ('show $$$G "\\$$G"', "1", "<$1><$>"),
        ('[ "$$" -gt 0 ] && show $$G', "1", "<1>"),
        ("cat <<'E'\n$HOME `id` \\ $$G\\\nE", "1", "$HOME `id` \\ 1\\\n"),
    ],
)
def test_the_rest_of_a_command_keeps_its_meaning(folder, command, value, expected):
    assert shown(folder, command, value) == expected


@pytest.mark.parametrize(
    ("command", "value", "expected"),
    [
        ('A=($$G); show "${A[@]}"', "[1]=x *", "<[1]=x><*>"),
        ("[[ 20270301 =~ $$G ]] && show matches", "^(19|20)[0-9]*$", "<matches>"),
        ('[[ $$G -gt 9 && "$$G" -lt 11 ]] && (( $$G == 10 )) && show ten', "10", "<ten>"),
        ("[[ $(printf %s '$$G' | wc -c) -eq 3 ]] && show three", "abc", "<three>"),
        ('V=abcdef; show "${V:$$G:$$G}"', "2", "<cd>"),
        ('typeset -A A; A[$$G]=1; show "${!A[@]}"', "key", "<key>"),
    ],
)
def test_arrays_and_tests_keep_their_meaning(folder, command, value, expected):
    assert shown(folder, command, value, shells=EXTENDED) == expected


@pytest.mark.parametrize("value", ["a[$(touch x)]", "word"])
@pytest.mark.parametrize(
    "command",
    [
        "show $(( $$G ))",
        "show $[ $$G ]",
        "if (( $$G > 1 )); then :; fi",
        "for ((i = 0; i < $$G; i++)); do :; done",
        "[[ $$G -eq 1 ]]",
        '[[ -n x && ( 1 -le "$$G" ) ]]',
        "show ${V:1:$$G}",
    ],
)
def test_arithmetic_takes_only_whole_numbers(folder, command, value):
    with pytest.raises(CannotStartError, match="whole number"):
        shown(folder, command, value)


@settings(max_examples=500)
@given(
    st.lists(st.sampled_from([*PIECES, "<<", "$(", "${", "$((", "case ", "esac", "$'", "[[ ", " ]]", "(("])).map(
        "".join
    )
)
def test_no_text_however_broken_lets_a_value_into_the_script(text):
    assert "123" not in rewrite_command(text, {"G": "123"}, lambda _: "${held}")
    assert "123" not in rewrite_path(text, {"G": "123"}, lambda _: "${held}")


def test_a_hostile_global_reaches_a_job_as_text(agent):
    assert agent.prints("""echo $$G; echo "$$G" '$$G'""", globals={"G": HOSTILE}) == f"{HOSTILE}\n{HOSTILE} {HOSTILE}\n"
    assert not list(agent.home.iterdir())
