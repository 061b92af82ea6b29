import { z } from "zod";

export const seconds = z.number().min(0).max(86_400).optional().describe("The longest to wait. Default: no limit.");

export const toMs = (given: number | undefined): number | undefined => given && Math.ceil(given * 1_000);
