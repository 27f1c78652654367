// Makes Back return to the last page as it was left, in one press. Left alone, Streamlit adds a step to the
// history for each setting that it puts in the URL, and takes a page's settings out just before leaving it.
if (!Object.hasOwn(history, "pushState")) {
  let asLeft = new URL(location.href);
  addEventListener("click", () => (asLeft = new URL(location.href)), true);
  history.pushState = (state, title, url) => {
    if (new URL(url, location.href).pathname === location.pathname) {
      return history.replaceState(state, title, url);
    }
    if (asLeft.pathname === location.pathname) history.replaceState(state, title, asLeft);
    History.prototype.pushState.call(history, state, title, url);
  };
}
