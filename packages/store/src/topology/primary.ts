import { connect, Socket } from "node:net";
import { connect as connectTls } from "node:tls";
import type { RedisOptions } from "ioredis";
import { type Address, formatAddress } from "../connection/redis-url.js";
import type { Route } from "./dial.js";
import { type Locate, Probes } from "./probes.js";

const CHECK_MS = 1_000;
const SEARCH_MS = 200;
const DISCONNECT_TIMEOUT_MS = 2_000;
/** One miss may only mean that this process was too busy to read the answer. */
const MISSES_BEFORE_LEAVING = 2;

/**
 * Follows the one node that holds a fleet. Every connection, BullMQ's included, is an ordinary one to that node, and is
 * cut when another takes over: a primary that froze or was replaced does not close its connections.
 */
export class Primary {
  private readonly sockets = new Set<Socket>();
  private timer: NodeJS.Timeout | undefined;
  private misses = 0;
  private isClosed = false;

  private constructor(
    private readonly locate: Locate,
    private readonly route: Route,
    private readonly probes: Probes,
    private address: Address,
  ) {
    this.schedule();
  }

  static async find(locate: Locate, route: Route): Promise<Primary> {
    const probes = new Probes(route);
    try {
      return new Primary(locate, route, probes, await locate(probes));
    } catch (error) {
      probes.close();
      throw error;
    }
  }

  /** For a connection that leads to the primary, as its duplicates will. */
  async connectionOptions(): Promise<RedisOptions> {
    const { AbstractConnector } = await import("ioredis");
    const open = (): Socket => this.open();
    class Connector extends AbstractConnector {
      constructor() {
        super(DISCONNECT_TIMEOUT_MS);
      }

      async connect(): Promise<Socket> {
        this.stream = open();
        return this.stream;
      }
    }
    return { Connector, tls: this.route(this.address).tls };
  }

  private open(): Socket {
    // ioredis counts a dead socket as one failed attempt. A rejection would end the connection for good.
    if (this.misses >= MISSES_BEFORE_LEAVING) return new Socket().destroy();
    const { tls, ...address } = this.route(this.address);
    const socket = tls ? connectTls({ ...address, ...tls }) : connect(address);
    this.sockets.add(socket);
    return socket.on("error", () => {}).once("close", () => this.sockets.delete(socket));
  }

  private schedule(): void {
    this.probes.prune();
    this.timer = setTimeout(() => this.check(), this.misses > 0 ? SEARCH_MS : CHECK_MS).unref();
  }

  private async check(): Promise<void> {
    const found = await this.locate(this.probes).catch(() => undefined);
    if (this.isClosed) return this.probes.close();
    const hasMoved = found && formatAddress(found) !== formatAddress(this.address);
    this.address = found ?? this.address;
    this.misses = found ? 0 : this.misses + 1;
    if (hasMoved || this.misses >= MISSES_BEFORE_LEAVING) for (const socket of this.sockets) socket.destroy();
    this.schedule();
  }

  close(): void {
    this.isClosed = true;
    clearTimeout(this.timer);
    this.probes.close();
  }
}
