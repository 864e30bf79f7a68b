// Comforts only: every page works without this file. The server draws everything, and we patch it in.

const TIME_STYLES = {
  full: { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" },
  exact: { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit" },
  clock: { hour: "2-digit", minute: "2-digit", second: "2-digit" },
};

function localise(root) {
  for (const element of root.querySelectorAll("[data-time]")) {
    const moment = new Date(element.dataset.time);
    const style = TIME_STYLES[element.dataset.style];
    const year = moment.getFullYear() === new Date().getFullYear() || !style?.month ? undefined : "numeric";
    if (style) element.textContent = moment.toLocaleString([], { ...style, year });
    element.setAttribute("title", moment.toLocaleString([], { dateStyle: "full", timeStyle: "long" }));
  }
}

// Changes only what differs, so focus, selection, scrolling and open folds stay as they are.
function patch(old, fresh, withValues) {
  if (old.nodeName !== fresh.nodeName) return old.replaceWith(fresh);
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  if (withValues && old.matches("input")) {
    old.checked = fresh.checked;
    if (old.value !== fresh.value) old.value = fresh.value;
  }
  const waiting = [...old.childNodes];
  for (const child of [...fresh.childNodes]) {
    const twin = child.id ? waiting.findIndex((each) => each.id === child.id) : waiting[0]?.id ? -1 : 0;
    if (twin < 0 || !waiting.length) {
      old.insertBefore(child, waiting[0] ?? null);
    } else {
      waiting.splice(0, twin).forEach((gone) => gone.remove());
      patch(waiting.shift(), child, withValues);
    }
  }
  waiting.forEach((gone) => gone.remove());
}

async function fetchPage(url, options) {
  const response = await fetch(url, { ...options, headers: { "X-Refresh": "1" } });
  if (response.redirected) location.reload(); // the session has ended
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  localise(page);
  return page;
}

function keepFresh(region) {
  const stale = document.getElementById("stale");
  setTimeout(async () => {
    try {
      if (!document.hidden) {
        const page = await fetchPage(location.href, { signal: AbortSignal.timeout(10_000) });
        patch(region, page.getElementById(region.id));
        stale.hidden = true;
      }
    } catch {
      stale.hidden = false;
    }
    if (region.dataset.refresh) keepFresh(region);
  }, region.dataset.refresh * 1000);
}

// Redraws a form as it is filled in, by pressing its preview buttons behind the scenes.
function keepPreviewed(form) {
  const pressed = new Map(); // the buttons whose effect has not arrived yet
  let timer, request, sendAfter;
  const preview = (delay) => {
    clearTimeout(timer);
    request?.abort(); // its answer would undo what has been typed since
    const { signal } = (request = new AbortController());
    timer = setTimeout(async () => {
      const body = new URLSearchParams([...new FormData(form), ["preview", "1"], ...pressed]);
      const page = await fetchPage(form.getAttribute("action"), { method: "POST", body, signal }).catch(() => null);
      if (signal.aborted) return;
      document.getElementById("stale").hidden = Boolean(page);
      pressed.clear();
      if (page) patch(form, page.getElementById(form.id), true);
      if (page && sendAfter) form.requestSubmit();
      sendAfter = false;
    }, delay);
  };
  form.addEventListener("input", () => preview(250));
  form.addEventListener("submit", (event) => {
    if (event.submitter?.hasAttribute("data-previews")) {
      pressed.set(event.submitter.name, event.submitter.value);
      preview(0);
    } else if (pressed.size) {
      sendAfter = true; // or it would ask for the type that was there before
    } else {
      return clearTimeout(timer);
    }
    event.preventDefault();
  });
}

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  const source = button.previousElementSibling;
  getSelection().selectAllChildren(source); // without https there is no clipboard, and this is left
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(source.textContent);
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
});

// A double click must not hide a secret that is shown once.
let sentAt = -Infinity;
document.addEventListener("submit", (event) => {
  if (event.defaultPrevented) return;
  if (event.timeStamp - sentAt < 1000) event.preventDefault();
  else sentAt = event.timeStamp;
});

localise(document);
document.querySelectorAll("[data-refresh]").forEach(keepFresh);
document.querySelectorAll("form[data-preview]").forEach(keepPreviewed);
document.querySelector("[aria-invalid=true]")?.focus();
