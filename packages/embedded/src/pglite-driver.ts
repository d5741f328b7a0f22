import type { PGlite } from '@electric-sql/pglite';
import { type Connection, type Driver, type TextRow, withPlaceholders } from '@red/core/internal';

/** `afterClose` runs once the engine has shut down. */
export function pgliteDriver(engine: PGlite, afterClose: () => void): Driver {
  // Values are text in both directions, so none of the engine's own conversions may run.
  const asText = (types: object): Record<string, (value: string) => string> =>
    Object.fromEntries(Object.keys(types).map((type) => [type, String]));
  Object.assign(engine.parsers, asText(engine.parsers));
  Object.assign(engine.serializers, asText(engine.serializers));

  const connection: Connection = {
    pipelines: false,
    query: async (statements) => {
      const results: TextRow[][] = [];
      for (const statement of statements) {
        const [text, values] = [withPlaceholders(statement), [...statement.values]];
        const rowMode = statement.asLists ? 'array' : 'object';
        results.push((await engine.query<TextRow>(text, values, { rowMode })).rows);
      }
      return results;
    },
    script: async (text) => {
      await engine.exec(text);
    },
    copy: {
      in: async (target, format, chunks) => {
        const blob = new Blob([...chunks]);
        await engine.exec(`copy ${target} from '/dev/blob' (format ${format})`, { blob });
      },
      out: async (query, format, take) => {
        const [result] = await engine.exec(`copy (${query}) to '/dev/blob' (format ${format})`);
        if (result?.blob) take(Buffer.from(await result.blob.arrayBuffer()));
      },
    },
    // A query blocks the thread, so this can never be called while one is running.
    cancel: () => {},
    release: () => {},
  };

  return {
    engine: 'embedded',
    acquire: async () => connection,
    close: () => engine.close().finally(afterClose),
  };
}
