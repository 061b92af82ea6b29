export * from "@purser/sandbox";
