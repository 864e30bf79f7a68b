"""The console as a browser without JavaScript sees it."""

from webtest import TestApp


def visitor(api):
    """Signed in as that `Api`'s user, through the link."""
    browser = TestApp(api.app)
    if api.token:
        browser.get("/sign-in", {"token": api.token})
    return browser


def form_of(page, action=""):
    """The first form in the page's content whose address has `action` in it."""
    return next(form for form in page.forms.values() if action in form.action and form.action != "/sign-out")


def send(page, fields=None, press=None, action="", status="*"):
    """Fills in the form and sends it. `press` is the name and value of a button other than the main one."""
    form = form_of(page, action)
    for name, value in (fields or {}).items():
        form.fields[name][-1].value = value
    name, value = press or (None, None)
    return form.submit(name, value=value, status=status)


def post(browser, path, status="*", **fields):
    """A plain post with nothing of the page's but its CSRF token."""
    token = browser.get("/capacity").html.select_one("[name=csrf_token]")["value"]
    return browser.post(path, {"csrf_token": token, **fields}, status=status)


def text(page, selector="main"):
    return " ".join(" ".join(each.get_text() for each in page.html.select(selector)).split())


def error_at(page, name):
    """What a screen reader says is wrong with that field."""
    control = page.html.find(id=name)
    if control.get("aria-invalid") != "true":
        return None
    return page.html.find(id=control["aria-describedby"]).select_one(".invalid-feedback").get_text()
