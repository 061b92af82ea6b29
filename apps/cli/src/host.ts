import { InvalidArgumentError } from "commander";

/** Node takes an empty host for every interface. */
export function toHost(text: string): string {
  if (text.trim() !== "") return text;
  throw new InvalidArgumentError("It is empty. Give an address, such as 0.0.0.0, or leave it out.");
}
