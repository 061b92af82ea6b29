/**
 * Augment this to type the `context` of your runs:
 *
 * ```ts
 * declare module "purser" {
 *   interface Register { context: { userId: string } }
 * }
 * ```
 */
// biome-ignore lint/suspicious/noEmptyInterface: users add its one member
export interface Register {}

export type RunContext = Register extends { context: infer Given } ? Given : unknown;
