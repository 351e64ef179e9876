/** From vendor/uplot, which every page loads before its modules. */
declare const uPlot: typeof import("uplot");
