// Runs before the first paint, so a dark page never flashes white.
{
  const system = matchMedia("(prefers-color-scheme: dark)");
  const apply = () => {
    document.documentElement.dataset.bsTheme = localStorage.theme ?? (system.matches ? "dark" : "light");
  };
  system.addEventListener("change", apply);
  document.addEventListener("click", ({ target }) => {
    if (!target.closest("[data-switch-theme]")) return;
    const wasDark = document.documentElement.dataset.bsTheme === "dark";
    if (wasDark === system.matches) localStorage.theme = wasDark ? "light" : "dark";
    else localStorage.removeItem("theme");
    apply();
  });
  document.documentElement.classList.add("js");
  apply();
}
