import type { LanguageModelV3StreamPart } from "@ai-sdk/provider";
import { type AssistantPart, mergeOptions, type ReasoningPart, type ReplySource, type TextPart } from "@purser/core";
import type { Reporter } from "../../runtime/step.js";
import { readArguments } from "./arguments.js";

/** Gathers a stream's parts into the content of one message, and passes on what is for whoever is watching. */
export class Gatherer {
  /** Of all that the model has written. No tokenizer makes more than one token of a byte. */
  bytes = 0;
  private readonly parts: AssistantPart[] = [];
  private readonly blocks = new Map<string, TextPart | ReasoningPart>();
  private readonly cited = new Map<string, ReplySource>();

  constructor(private readonly reporter: Reporter | undefined) {}

  add(part: LanguageModelV3StreamPart): void {
    if ("delta" in part) this.bytes += Buffer.byteLength(part.delta);
    switch (part.type) {
      case "tool-call": {
        const { toolCallId: id, toolName: name, input, providerMetadata: providerOptions } = part;
        const type = part.providerExecuted ? "provider_call" : "tool_call";
        this.parts.push({ type, id, name, ...readArguments(input), providerOptions });
        return;
      }
      case "tool-result": {
        const { toolCallId: id, toolName: name, result, isError, providerMetadata: providerOptions } = part;
        if (!part.preliminary) this.parts.push({ type: "provider_result", id, name, result, isError, providerOptions });
        return;
      }
      case "source":
        this.cite(
          part.sourceType === "url"
            ? { url: part.url, title: part.title }
            : { title: part.title, filename: part.filename },
        );
        return;
      case "text-start":
      case "text-delta":
      case "text-end":
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end": {
        const type = part.type.startsWith("text") ? "text" : "reasoning";
        let block = this.blocks.get(type + part.id);
        if (!block || part.type.endsWith("start")) {
          block = { type, text: "" } as TextPart | ReasoningPart;
          this.blocks.set(type + part.id, block);
          this.parts.push(block);
        }
        if (part.providerMetadata) block.providerOptions = mergeOptions(block.providerOptions, part.providerMetadata);
        if (!("delta" in part)) return;
        block.text += part.delta;
        if (type === "text") this.reporter?.say(part.delta);
        else this.reporter?.think(part.delta);
      }
    }
  }

  private cite(source: ReplySource): void {
    const key = source.url ?? JSON.stringify(source);
    if (this.cited.has(key)) return;
    this.cited.set(key, source);
    this.reporter?.emit({ type: "source", ...source });
  }

  get content(): AssistantPart[] {
    return this.parts.filter((part) => part.type !== "text" || part.text !== "");
  }

  get sources(): ReplySource[] {
    return [...this.cited.values()];
  }
}
