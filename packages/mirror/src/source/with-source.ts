import { inspectServer, type Server } from './inspect-server.js';
import { connectToSource, type SourceConnection } from './source-connection.js';

/** Runs short work on a connection of its own to the source. */
export async function withSource<T>(
  url: string,
  signal: AbortSignal | undefined,
  work: (source: SourceConnection, server: Server) => Promise<T>,
): Promise<T> {
  const source = await connectToSource(url, 'queries', signal);
  try {
    return await work(source, await inspectServer(source));
  } finally {
    await source.close();
  }
}
