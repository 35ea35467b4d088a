import pytest

from formats.support import live, xml_job

NODE = '<job_chain {}><job_chain_node state="a" job="j" {}>{}</job_chain_node></job_chain>'


def chain(*parts):
    return live({"c.job_chain.xml": NODE.format(*parts), "j.job.xml": xml_job()})


@pytest.mark.parametrize(
    "parts",
    [
        ('xmlns:x="urn:x"', 'x:owner="ops"', "<x:note>ours <b>too</b></x:note>"),
        ("", "", '<layout xmlns="urn:x"><box left="1"/></layout>'),
        ("", "", "<undeclared:note/>"),
        ('xmlns="urn:jobs"', "", '<x:on_return_codes xmlns:x="urn:x"><on_return_code/></x:on_return_codes>'),
    ],
)
def test_another_namespace_changes_nothing(parts):
    result = chain(*parts)
    assert result.problems == []
    assert result.load.definitions.chains == chain("", "", "").load.definitions.chains


def test_a_prefix_on_the_whole_file_is_its_own():
    job = '<s:job xmlns:s="urn:jobs"><s:script>work</s:script><x:script xmlns:x="urn:x">other</x:script></s:job>'
    assert live({"j.job.xml": job}).jobs["j"].command == "work"


def test_jobschedulers_own_plugin_is_not_passed_over():
    order = '<p:add_order xmlns:p="https://jobscheduler-plugins.sos-berlin.com/NodeOrderPlugin" job_chain="d"/>'
    result = chain(
        "", "", f'<on_return_codes><on_return_code return_code="0">{order}</on_return_code></on_return_codes>'
    )
    assert [step.sends_to for step in result.load.definitions.chains["c"].steps.values() if step.job] == [["d"]]


@pytest.mark.parametrize(
    "job",
    [
        '<job><script>post <x:doc xmlns:x="urn:x">1</x:doc></script></job>',
        xml_job('<i:include xmlns:i="http://www.w3.org/2001/XInclude" href="locks.xml"/>'),
    ],
)
def test_what_would_change_the_job_is_still_an_error(job):
    assert [code for _, code in live({"j.job.xml": job}).errors] == ["unknown-key"]
