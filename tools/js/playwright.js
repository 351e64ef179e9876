// Node finds a package only from a file beside or below its node_modules, so scripts import this.

export * from "playwright-core";
