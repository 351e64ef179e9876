// Debian's Firefox lacks a command that Playwright sends to every page, so this drives it instead.

export { launch } from "puppeteer-core";
