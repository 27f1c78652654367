// Things that Streamlit doesn't do. The script is sent with every run, and acts once.
if (!window.mfwmIsSetUp) {
  window.mfwmIsSetUp = true;

  // Back undoes one action. Left alone, Streamlit adds a step to the history whenever the address is written,
  // and on leaving a page it first writes the next page's settings, or none, under the old page's name.
  let acted = false;
  for (const event of ["pointerdown", "keydown", "click"]) addEventListener(event, () => (acted = true), true);
  addEventListener("popstate", () => (acted = false));
  history.pushState = (state, title, url) => {
    const next = new URL(url, location.href);
    if (next.pathname === location.pathname && !next.search) return;
    if (!acted) return history.replaceState(state, title, url);
    acted = false;
    History.prototype.pushState.call(history, state, title, url);
  };

  // A download that fails says why.
  const say = (text, role) => {
    document.querySelector(".mfwm-toast")?.remove();
    if (!text) return;
    const toast = Object.assign(document.createElement("div"), { className: "mfwm-toast", textContent: text, role });
    toast.onclick = () => toast.remove();
    document.body.append(toast);
  };
  addEventListener("click", async (event) => {
    const link = event.target.closest?.("a.mfwm-download[href]");
    if (!link) return;
    event.preventDefault();
    say(`Preparing ${link.download}`, "status");
    try {
      const answer = await fetch(link.href);
      if (!answer.ok) return say(await answer.text(), "alert");
      const href = URL.createObjectURL(await answer.blob());
      Object.assign(document.createElement("a"), { href, download: link.download }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      say("");
    } catch {
      say("Nothing was saved, because mfwm isn't running. Start it again, and this page will go on.", "alert");
    }
  });

  // The follow-up questions stand far down. A link goes there, and so does a view that opens on one.
  const jump = () => document.querySelector(".mfwm-follow-up")?.scrollIntoView();
  let jumpedFor = "";
  setInterval(() => {
    const view = document.querySelector(".mfwm-follow-up")?.dataset.opened;
    if (!view || view === jumpedFor || !document.querySelector('[data-test-script-state="notRunning"]')) return;
    jumpedFor = view;
    setTimeout(jump, 500); // once the charts above it have taken their room
  }, 300);
  addEventListener("click", (event) => event.target.closest?.(".mfwm-jump") && jump());
  addEventListener("keydown", (event) => event.key === "Enter" && event.target.closest?.(".mfwm-jump") && jump());

  // A button copies the table or the text that follows it.
  const copy = (event) => {
    const button = event.target.closest?.(".mfwm-copy");
    if (!button || (event.type === "keydown" && event.key !== "Enter")) return;
    getSelection().selectAllChildren(button.nextElementSibling);
    say(document.execCommand("copy") ? "Copied." : "It is selected. Press Ctrl+C to copy it.", "status");
    setTimeout(() => say(""), 3000);
  };
  for (const event of ["click", "keydown"]) addEventListener(event, copy);

  // A copied table or paragraph has no colours. The browser would add the theme's, and so paste white on black.
  addEventListener("copy", (event) => {
    const selection = getSelection();
    const tables = [...document.querySelectorAll(".mfwm-table table, .mfwm-prose p")];
    if (!tables.some((table) => selection.containsNode(table, true))) return;
    const range = selection.getRangeAt(0);
    const copied = document.createElement("div");
    copied.append(range.cloneContents());
    // A selection within a table lacks the rows and the table around it.
    for (let node = range.commonAncestorContainer; node.closest?.(".mfwm-table table"); node = node.parentNode) {
      const around = node.cloneNode(false);
      around.append(...copied.childNodes);
      copied.append(around);
    }
    event.clipboardData.setData("text/html", copied.innerHTML);
    event.clipboardData.setData("text/plain", selection.toString());
    event.preventDefault();
  });
}
