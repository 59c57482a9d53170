import type { Server } from "node:http";

export interface Address {
  readonly host: string;
  readonly port: number;
}

/** The collector cannot start as it was told to. The message says what to change. */
export class StartupError extends Error {}

/** Reads HOST:PORT, [IPV6]:PORT, or a port alone, which means loopback. */
export function parseAddress(text: string): Address {
  const [, bracketed, plain, port] = /^(?:\[(.+)\]:|([^:]*):)?(\d{1,5})$/.exec(text.trim()) ?? [];
  if (port === undefined || Number(port) > 65_535) {
    throw new StartupError(`"${text}" is not an address; expected HOST:PORT, such as 127.0.0.1:4318`);
  }
  return { host: bracketed ?? (plain || "127.0.0.1"), port: Number(port) };
}

export function formatAddress({ host, port }: Address): string {
  return `${host.includes(":") ? `[${host}]` : host}:${port}`;
}

export interface Listener {
  /** With the real port, if port 0 was asked for. */
  readonly address: Address;
  /** Stops accepting, and resolves once the requests under way are answered. */
  close(): Promise<void>;
}

export const DRAIN_MS = 3000;

export async function listen(server: Server, address: Address, option: string): Promise<Listener> {
  await new Promise<void>((resolve, reject) => {
    server.on("error", (error) => reject(cannotListen(address, option, error)));
    server.listen(address.port, address.host, resolve);
  });
  const bound = server.address();
  return {
    address: { host: address.host, port: typeof bound === "object" && bound ? bound.port : address.port },
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        setTimeout(() => server.closeAllConnections(), DRAIN_MS).unref();
      }),
  };
}

export function cannotListen(address: Address, option: string, cause: Error): StartupError {
  return new StartupError(
    `cannot listen on ${formatAddress(address)} (${cause.message}); choose another with ${option}`,
  );
}
