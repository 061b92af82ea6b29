import { z } from "zod";

export interface DriftOptions {
  /** The name of one of the fleet's models. The run pays for its calls. */
  judge: string;
  /** How many rounds of tools an agent makes between two checks. Default: 10. */
  everyRounds?: number;
}

export const driftSchema = z.strictObject({
  judge: z.string({ error: "expected the name of one of the fleet's models" }),
  everyRounds: z.int().positive().default(10),
});
