import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';

const orders = [
  { id: 'O1', customer: 'C1', address: '1 Elm Street', total: '40.00' },
  { id: 'O2', customer: 'C2', address: '2 Oak Lane', total: '15.50' },
  { id: 'O3', customer: 'C3', address: '3 Ash Road', total: '99.90' },
  { id: 'O4', customer: 'C4', address: '4 Yew Close', total: '12.00' },
];
const pageSize = 2;

let url: Promise<string> | undefined;

/** Stands in for a shop's API: it starts on loopback at the first call, and ends with the process. */
export function shopApi(): Promise<string> {
  url ??= start();
  return url;
}

async function start(): Promise<string> {
  const server = createServer((request, response) => {
    const from = Number(new URL(request.url ?? '', 'http://127.0.0.1').searchParams.get('from'));
    const to = from + pageSize;
    response.setHeader('connection', 'close');
    response.end(JSON.stringify({ orders: orders.slice(from, to), next: to < orders.length ? to : null }));
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
