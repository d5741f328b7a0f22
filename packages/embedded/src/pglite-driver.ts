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
        const options = { rowMode: statement.asLists ? 'array' : 'object' } as const;
        const { rows } = await engine.query<TextRow>(
          withPlaceholders(statement),
          [...statement.values],
          options,
        );
        results.push(rows);
      }
      return results;
    },
    script: async (text) => {
      await engine.exec(text);
    },
    copyIn: async (target, format, chunks) => {
      await engine.exec(`copy ${target} from '/dev/blob' (format ${format})`, {
        blob: new Blob([...chunks]),
      });
    },
    copyOut: async (query, format, take) => {
      const [result] = await engine.exec(`copy (${query}) to '/dev/blob' (format ${format})`);
      if (result?.blob) take(Buffer.from(await result.blob.arrayBuffer()));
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
