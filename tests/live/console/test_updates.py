"""A live update changes only what has changed."""

from playwright.sync_api import expect

# Random lists, each drawn over the last, must come out as if they were drawn afresh.
REDRAW = """async () => {
  const { fill, h } = await import("./lib/dom.js");
  let seed = 1, clicked;
  const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  const page = document.body.appendChild(h("div", {})), faults = [];
  const row = (name, turn, [colour, text]) => h("li",
    { class: colour && `c${colour}`, style: { width: `${colour}px` } },
    h("a", { href: `#${name}` }, name), text > 1 && h("b", {}, `was ${text} s`), h("input", { name }),
    h("details", {}, h("summary", {}, "More"), turn), h("button", { onclick: () => (clicked = turn) }, "Go"));
  for (let turn = 0; turn < 300; turn++) {
    const names = [..."abcdef"].filter(() => below(3));
    names.splice(below(names.length + 1), 0, "mine");
    if (below(2)) names.reverse();
    const looks = names.map(() => [below(3), below(4)]);
    const draw = () => h("ul", {}, names.map((name, place) => row(name, turn, looks[place])));
    fill(page, draw());
    const input = page.querySelector("[name=mine]"), details = input.nextSibling;
    if (!turn) { input.focus(); input.value = "typed"; details.open = true; }
    details.nextSibling.click();
    const shown = page.firstChild.cloneNode(true);
    shown.querySelector("[open]")?.removeAttribute("open");
    const holds = { same: shown.isEqualNode(draw()), focus: document.activeElement === input,
      typed: input.value === "typed", open: details.open, handler: clicked === turn };
    for (const [name, isSo] of Object.entries(holds)) if (!isSo) faults.push(`${name} at ${turn}`);
  }
  return faults;
}"""


def test_any_redrawing_gives_the_new_page_and_keeps_what_the_reader_did(console):
    assert console.page.evaluate(REDRAW) == []


def test_selected_text_and_the_focus_outlive_a_change_of_status(nightrun, jobs, console):
    jobs.define(read="exit 0", other="exit 0")
    page = console.open(f"tonight?search={jobs.all}")
    link = page.get_by_role("link", name=jobs.read)
    link.focus()
    link.select_text()
    nightrun.do("start", jobs.other)
    expect(page.locator(".jobs")).to_contain_text("SUCCESS")
    assert page.evaluate("getSelection().toString()") == jobs.read
    expect(link).to_be_focused()

    nightrun.do("hold", jobs.read)
    expect(page.locator(".jobs .group").first).to_have_text("Held")
    assert page.evaluate("getSelection().toString()") == jobs.read
    expect(link).to_be_focused()
