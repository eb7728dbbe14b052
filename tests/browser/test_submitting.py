import zipfile

import pytest
from playwright.sync_api import expect

from tests import support
from tests.browser.conftest import TOKEN
from tests.web.term import ALL_ONES, RIGHT, Term

SUBMIT = "from gl import handin; handin.submit()"


@pytest.mark.slow
def test_from_a_hand_out_in_jupyterlab_to_a_regrade_request(
    tmp_path_factory, tmp_path, monkeypatch, lab, tab
):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    term = Term(tmp_path_factory)
    with term.serving() as (_, site):
        link = f"{site}/in/{term.link('ada')}"
        tab.goto(link)
        tab.get_by_role("link", name="ps1").click()
        with tab.expect_download() as download:
            tab.get_by_role("link", name="Download the hand-out").click()
        with zipfile.ZipFile(download.value.path()) as handout:
            handout.extractall(tmp_path / "home")
        path = tmp_path / "home/ps1/graphs.ipynb"
        notebook = support.fill(support.load(path), degrees=ALL_ONES)
        notebook["cells"].append(support.cell(SUBMIT) | {"id": "submit"})
        support.save(path, notebook)

        def command(name):
            tab.evaluate("async name => { await jupyterapp.commands.execute(name) }", name)

        def submit():
            tab.locator(".jp-Cell .cm-content", has_text="handin.submit").click()
            tab.keyboard.press("Control+Enter")

        tab.set_viewport_size({"width": 1280, "height": 2400})
        tab.goto(f"{lab(tmp_path / 'home')}/lab/tree/ps1/graphs.ipynb?token={TOKEN}")
        expect(tab.get_by_text("| Idle")).to_be_visible()  # before that, a key runs no cell
        submit()
        tab.locator(".jp-Stdin-input").fill(link)
        tab.keyboard.press("Enter")
        output = tab.locator(".jp-OutputArea").last
        expect(output).to_contain_text("Likely mistake: all ones")
        expect(output).to_contain_text("Practice runs left today: 9")
        tab.screenshot(path=tmp_path / "verdict.png")
        tab.locator(".jp-Cell .cm-content", has_text="def degrees").fill(RIGHT["degrees"])
        command("docmanager:save")
        submit()
        expect(output).to_contain_text("degrees: passes what practice checks")
        command("docmanager:save")
        assert link.rpartition("/")[2] not in path.read_text()

        tab.set_viewport_size({"width": 375, "height": 740})
        tab.goto(f"{site}/work/ps1")
        written = path.with_name("plain.ipynb")
        written.write_bytes(term.notebook("plain"))
        tab.locator("input[type=file]").set_input_files(written)
        tab.get_by_role("button", name="Hand in").click()
        expect(tab.locator("#practice")).to_contain_text("double_test: passes")
        assert tab.evaluate("document.documentElement.scrollWidth") <= 375
        tab.screenshot(path=tmp_path / "phone.png", full_page=True)

        tab.set_viewport_size({"width": 1280, "height": 900})
        tab.goto(f"{site}/in/{term.link('Ida', 'instructor')}")
        for _ in range(240):
            if term.standing("ada").score == 6:
                break
            tab.wait_for_timeout(500)
        tab.goto(f"{site}/assignments/ps1/marking")
        tab.get_by_label("Mark why").click()
        tab.wait_for_selector("#desk[aria-busy=false]")
        with tab.expect_response("**/save/**"):
            tab.keyboard.press("f")  # full marks
        tab.goto(f"{site}/assignments/ps1/publish")
        tab.get_by_role("button", name="Publish").click()
        expect(tab.locator("main")).to_contain_text("Published the feedback of 1 student")

        tab.goto(link)
        tab.get_by_role("link", name="ps1").click()
        tab.get_by_role("link", name="plain", exact=True).click()
        expect(tab.locator(".sum")).to_contain_text("9 / 12")
        tab.go_back()
        tab.get_by_text("Ask for a regrade").click()
        tab.get_by_label("Question").select_option("plain/why")
        tab.get_by_label("Reason").fill("It is the whole proof.")
        tab.get_by_role("button", name="Send the request").click()
        expect(tab.locator("main")).to_contain_text("waiting")
        tab.goto(f"{site}/in/{term.link('Ann', 'marker')}")
        tab.goto(f"{site}/assignments/ps1/regrades")
        expect(tab.locator("main")).to_contain_text("It is the whole proof.")
        tab.get_by_role("link", name="Open the answer").click()
        expect(tab.locator("#answer")).to_contain_text(RIGHT["why"])
