// The server cannot tell a stranger where the pages are, but this origin's own storage can.
const base = localStorage.getItem("base");
if (base && location.pathname === "/" && !location.search) location.replace(base);
