// Loads data and libraries as scripts, since a page opened from file:// cannot fetch.
"use strict";

const Loader = (() => {
  const { $, el, say } = Dom;

  const loaded = new Map(); // data scripts put their content here, under their own address
  const loading = new Map();

  /** Runs one of the site's scripts once, and gives its data if it has any. */
  function load(address) {
    if (loaded.has(address)) return Promise.resolve(loaded.get(address));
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

  /** Whether all of this data is here. If not, it is loaded and `retry` is called, or the page says that it failed. */
  function ready(addresses, retry) {
    const missing = addresses.filter((address) => !loaded.has(address));
    if (missing.length) Promise.all(missing.map(load)).then(() => retry(), ({ message }) => say($("#notice"), message));
    return !missing.length;
  }

  return { load, loaded, ready };
})();
