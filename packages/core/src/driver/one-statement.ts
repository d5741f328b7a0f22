import type { SqlDatabase, Statement, TextRow } from '../database/database.js';
import { hasCoreFunctions } from '../database/installed-versions.js';
import { join, raw, sql, withLiterals, withPlaceholders } from '../sql/fragment.js';
import { type Connection, digestOf, rowOf } from './driver.js';
import { runBatchInline, type StepKind } from './run-batch.js';

/** Runs one statement with parameters, and gives its rows as objects or as lists. */
export type RunStatement = (text: string, values: (string | Buffer)[]) => Promise<readonly object[]>;

type Step = [kind: StepKind, text: string, name: string | null, prepared: string | null];
type Result = [columns: string[] | null, lines: string[] | null];

const names = new Map<string, string>();

/** Postgres allows these in no function. */
export function isSavepointCommand(text: string): boolean {
  return /^(?:savepoint|release|rollback to) /.test(text);
}

/**
 * A connection through a client that can only run single statements. Each batch is a call of `run_batch`. With
 * `sendsBytes` its parameter is a Buffer, because postgres.js spends a round trip on asking for the type of a string.
 */
export function oneStatementConnection(db: SqlDatabase, run: RunStatement, sendsBytes: boolean): Connection {
  async function runSteps(steps: readonly Step[]): Promise<Result[]> {
    let rows: readonly object[] = [];
    if (hasCoreFunctions(db)) {
      // The first cast keeps a client from converting the value, which it might do for an array.
      const text = sendsBytes
        ? sql`pg_catalog.convert_from(${steps.flat()}::bytea, 'UTF8')`
        : sql`${steps.flat()}::text`;
      const call = sql`select ${db.name('adm', 'run_batch')}(${text}::text[]) as answer`;
      const value = call.values[0] as string;
      rows = await run(withPlaceholders(call), [sendsBytes ? Buffer.from(value) : value]);
    } else {
      for (const text of runBatchInline(steps.flat())) rows = await run(text, []);
    }
    const answer: string = Object.values(rows[0] as object)[0];
    const content = JSON.parse(answer.slice(1));
    if (answer.startsWith('E')) throw content;
    return content;
  }

  return {
    pipelines: false,
    undoesFailures: true,
    query: async (statements) => (await runSteps(statements.map(stepOf))).map(rowsOf),
    async script(text) {
      if (!isSavepointCommand(text)) await runSteps([['script', text, null, null]]);
      else for (const command of text.split('; ')) await run(command, []);
    },
    // Such a client has no way to cancel, so a signal takes effect between two batches.
    cancel: () => {},
    release: () => {},
  };
}

function stepOf(statement: Statement): Step {
  const text = withPlaceholders(statement);
  // This only saves an attempt. The function finds out itself if another statement gives no rows.
  const givesNoRows =
    /^\s*(?:insert|update|delete|set|declare|move|close)\b/.test(text) && !/returning/i.test(text);
  const kind = givesNoRows ? 'script' : statement.asLists ? 'lists' : 'named';
  if (!statement.repeated) return [kind, withLiterals(statement), null, null];
  const name = names.get(text) ?? `red_batch_${digestOf(text)}`;
  names.set(text, name);
  const values = statement.values.length > 0 ? sql`(${join(statement.values)})` : raw('');
  return [kind, `execute ${name}${withLiterals(values)}`, name, text];
}

function rowsOf([columns, lines]: Result): TextRow[] {
  const rows = (lines ?? []).map(fieldsOfRecord);
  return (columns ? rows.map((fields) => rowOf(columns, fields)) : rows) as TextRow[];
}

/** Reads a record as Postgres prints it, such as `(1,,"a ""b""")`. Quotes and backslashes in a field are doubled. */
function fieldsOfRecord(line: string): (string | null)[] {
  const fields: (string | null)[] = [];
  for (let start = 1; start < line.length; ) {
    let end: number;
    if (line[start] === '"') {
      end = line.indexOf('"', start + 1) + 1;
      while (line[end] === '"') end = line.indexOf('"', end + 1) + 1;
      fields.push(line.slice(start + 1, end - 1).replace(/(["\\])\1/g, '$1'));
    } else {
      end = line.indexOf(',', start);
      if (end < 0) end = line.length - 1;
      fields.push(line.slice(start, end) || null);
    }
    start = end + 1;
  }
  return fields;
}
