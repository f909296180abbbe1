"""Real Chromium, with every console error and every request to another host counted as a failure."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.programs import require


@contextmanager
def browser_page(allowed, expected=(), **options):
    faults = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require("chromium", "chromium"))
        page = browser.new_page(**options)

        def guard(route):
            if route.request.url.startswith(allowed):
                route.continue_()
            else:
                faults.append(route.request.url)
                route.abort()

        page.route("**", guard)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        yield page
        browser.close()
    assert [fault for fault in faults if not any(part in fault for part in expected)] == []
