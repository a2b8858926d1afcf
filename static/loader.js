// Loads data and libraries as scripts, since a page opened from file:// cannot fetch.
"use strict";

const Loader = (() => {
  const { el } = Dom;

  const loaded = new Map(); // data scripts put their content here, under their own address
  const loading = new Map();

  /** Runs one of the site's scripts once, and gives its data if it has any. */
  function load(address) {
    if (!loading.has(address)) {
      loading.set(address, new Promise((resolve, reject) => {
        const onerror = () => {
          loading.delete(address);
          reject(new Error(`${address} did not load. Reload the page to try again.`));
        };
        document.head.append(el("script", { src: address, onload: () => resolve(loaded.get(address)), onerror }));
      }));
    }
    return loading.get(address);
  }

  return { load, loaded };
})();
