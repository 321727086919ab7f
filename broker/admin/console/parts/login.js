import { h, redraw } from "../lib/dom.js";
import { asSentence } from "../lib/format.js";
import { logIn } from "../lib/session.js";
import { brand } from "./frame.js";

/**
 * @param {string} reason Why a login is needed again, if it is.
 * @param {() => void} onLoggedIn
 * @returns {() => Content}
 */
export function loginForm(reason, onLoggedIn) {
  let error = "";
  let busy = false;

  /** @param {SubmitEvent & { target: HTMLFormElement }} event */
  async function onSubmit(event) {
    event.preventDefault();
    if (busy) return;
    const values = new FormData(event.target);
    busy = true;
    error = "";
    redraw();
    await logIn(String(values.get("user")), String(values.get("password"))).then(onLoggedIn, (failure) => {
      error = asSentence(failure.message);
    });
    busy = false;
    redraw();
  }

  /** @param {HTMLElement | null} input */
  const focus = (input) => queueMicrotask(() => input?.focus());
  const user = { name: "user", required: true, autocomplete: "username", autocapitalize: "off", ref: focus };
  const password = { name: "password", type: "password", required: true, autocomplete: "current-password" };
  return () =>
    h(
      "main.login",
      h(
        "form.panel",
        { onSubmit },
        h("h1", brand()),
        h("p.quiet", reason || `Log in to ${location.host}.`),
        h("label", "User", h("input", user)),
        h("label", "Password", h("input", password)),
        error && h("p.notice.bad", { role: "alert" }, error),
        h("button.primary", { type: "submit", "aria-disabled": String(busy) }, "Log in"),
      ),
    );
}
