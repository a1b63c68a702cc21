import { once } from "node:events";
import { connect, createServer, type AddressInfo, type Socket } from "node:net";
import type { TestContext } from "node:test";

/** Forwards a port of its own to a server on loopback, as `ssh -L` does, and can be cut and mended. */
export async function tunnelTo(t: TestContext, address: string) {
  const url = new URL(address);
  const target = Number(url.port);
  const sockets = new Set<Socket>();
  let isCut = false;
  const listener = createServer((near) => {
    if (isCut) return void near.destroy();
    const far = connect(target, url.hostname);
    for (const socket of [near, far]) {
      sockets.add(socket);
      socket.on("error", () => [near, far].map((end) => end.destroy()));
    }
    near.pipe(far).pipe(near);
  });
  await once(listener.listen(0, url.hostname), "listening");
  url.port = String((listener.address() as AddressInfo).port);

  const cut = () => {
    isCut = true;
    for (const socket of sockets) socket.destroy();
  };
  t.after(() => {
    cut();
    listener.close();
  });
  return { url: url.href, cut, mend: () => (isCut = false) };
}
