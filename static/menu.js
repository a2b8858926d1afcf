// Takes the task, platform and limits along from page to page, in the fragment of the menu's links.
"use strict";

const Menu = (() => {
  const OF_ONE_TASK = ["show", "beside", "pair"]; // these would mislead after a change of task on another page

  function carried(query) {
    return new URLSearchParams([...query].filter(([key]) => !OF_ONE_TASK.includes(key)));
  }

  function updateMenu(query) {
    for (const link of document.querySelectorAll(".masthead nav a")) link.hash = carried(query);
  }

  if (location.hash.includes("=")) updateMenu(new URLSearchParams(location.hash.slice(1)));

  return { carried, updateMenu };
})();
