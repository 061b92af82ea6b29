import { spawnSync } from "node:child_process";
import { REDIS_IMAGE } from "@purser/redis-server/container";
import { dockerWorks } from "@purser/redis-server/find";
import type { RunningRedis } from "@purser/redis-server/process";
import { GenericContainer, getContainerRuntimeClient, Wait } from "testcontainers";

const PORT = 6379;
const LOOPBACK = "127.0.0.1";
const DURABLE = ["--save", "", "--appendonly", "yes", "--appendfsync", "always", "--maxmemory-policy", "noeviction"];

/** testcontainers publishes a port on every interface, and has no setting for the address. */
class LoopbackContainer extends GenericContainer {
  withLoopbackPort(port: number): this {
    this.withExposedPorts(port);
    this.hostConfig.PortBindings = { [`${port}/tcp`]: [{ HostIp: LOOPBACK, HostPort: "0" }] };
    return this;
  }
}

function cannotRun(cause: string, remedy: string): Error {
  return new Error(
    `PURSER_TEST_REDIS is "container", but ${cause}. ${remedy}, or unset it to use a local redis-server.`,
  );
}

async function requireLocalEngine(): Promise<void> {
  if (!(await dockerWorks())) throw cannotRun("`docker version` reaches no Docker engine", "Install or start Docker");
  const { info } = await getContainerRuntimeClient().catch(() => {
    throw cannotRun("testcontainers cannot find the Docker engine", "Set DOCKER_HOST to its socket");
  });
  const { host } = info.containerRuntime;
  if (host === "localhost" || host === LOOPBACK) return;
  throw cannotRun(
    `the Docker engine is at ${host}, whose loopback ports are out of reach`,
    "Run the tests on its host",
  );
}

/** Starts a Redis that fsyncs every write, in a container, on a free loopback port. */
export async function startContainerRedis(): Promise<RunningRedis> {
  await requireLocalEngine();
  const container = await new LoopbackContainer(REDIS_IMAGE)
    .withLoopbackPort(PORT)
    // A published port's clients come from the bridge, which protected mode would refuse.
    .withCommand(["redis-server", "--protected-mode", "no", ...DURABLE])
    .withWaitStrategy(Wait.forLogMessage(/Ready to accept connections/))
    // The reaper that would clean up holds Docker's socket, and listens on every interface.
    .withAutoCleanup(false)
    .start();

  const remove = (): void => void spawnSync("docker", ["rm", "--force", "--volumes", container.getId()]);
  process.once("exit", remove);
  return {
    url: `redis://${LOOPBACK}:${container.getMappedPort(PORT)}`,
    async stop() {
      await container.stop();
      process.off("exit", remove);
    },
  };
}
