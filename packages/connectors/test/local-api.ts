import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';

/** A server on loopback. What `answer` returns is sent as JSON; if it returns nothing, the response is its own. */
export async function localApi(answer) {
  const requests = [];
  const server = createServer((request, response) => {
    const { pathname, search, searchParams } = new URL(request.url, origin);
    requests.push({ target: pathname + search, headers: request.headers });
    const body = answer({
      path: pathname,
      query: Object.fromEntries(searchParams),
      count: requests.length,
      response,
    });
    if (body !== undefined) response.end(typeof body === 'string' ? body : JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${server.address().port}`;
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return { origin, requests, targets: () => requests.map(({ target }) => target) };
}
