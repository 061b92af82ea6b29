export { arbitrate, calibrate } from "@purser/arbiter";
export type {
  ArbiterOptions,
  Claim,
  Evidence,
  LabelledCase,
  Ruling,
  Side,
  Source,
  Standing,
  Verdict,
} from "@purser/core";
