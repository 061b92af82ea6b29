// Runs by itself, or inside a worker's process by `node --import`, which is why nothing is awaited at the top.
import { connect } from "purser/client";
import { measure, serve } from "./load.mjs";

const budget = { tokens: 1_000_000, usd: 10 };
const prefix = process.env.VARIANT === "inline" ? "inline-" : "";

void connect({ fleet: "bench" }).then((client) => {
  async function run(role, input) {
    const { output, error } = await (await client.start(role, input, { budget })).result();
    if (error) throw new Error(error.message);
    return output;
  }
  return (process.send ? serve : measure)({
    fanout: (id) => run(`${prefix}fanout`, id),
    chain: (text) => run(`${prefix}chain`, { hops: 0, text }),
    research: (topic) => run("research", topic),
  });
});
