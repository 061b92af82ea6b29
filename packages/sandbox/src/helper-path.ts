import { fileURLToPath } from "node:url";

/** This file lies beside the helper, both in this package and in the bundle. */
export const HELPER_PATH = fileURLToPath(new URL("./sandbox-helper.js", import.meta.url));
