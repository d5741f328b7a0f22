import type { SqlDatabase, Statement, TextRow } from '../database/database.js';
import { hasCoreFunctions } from '../database/installed-versions.js';
import { join, raw, sql, withLiterals, withPlaceholders } from '../sql/fragment.js';
import { type Connection, digestOf, maxPrepared, rowOf } from './driver.js';
import { runBatchInline, type StepKind } from './run-batch.js';

/** Runs one statement with parameters, and gives its rows as objects or as lists. */
export type RunStatement = (text: string, values: string[]) => Promise<readonly object[]>;

type Step = [kind: StepKind, text: string, name: string | null, prepared: string | null];
type Result = [columns: string[] | null, lines: string[] | null];

/** A statement that `run_batch` prepares. */
interface Prepared {
  readonly name: string;
  readonly givesNoRows: boolean;
  /** Known once it has given a row with them. They are then not asked for again. */
  columns?: readonly string[];
}

const prepared = new Map<string, Prepared>();

/** Postgres allows these in no function. */
export function isSavepointCommand(text: string): boolean {
  return /^(?:savepoint|release|rollback to) /.test(text);
}

/** A connection through a client that can only run single statements. Each batch is a call of `run_batch`. */
export function oneStatementConnection(db: SqlDatabase, run: RunStatement): Connection {
  async function runSteps(steps: readonly Step[]): Promise<Result[]> {
    let rows: readonly object[] = [];
    if (hasCoreFunctions(db)) {
      // The first cast keeps a client from converting the value, which it might do for an array.
      const call = sql`select ${db.name('adm', 'run_batch')}(${steps.flat()}::text::text[]) as answer`;
      rows = await run(withPlaceholders(call), call.values as string[]);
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
    sendAlone: (statement) => run(withPlaceholders(statement), statement.values as string[]),
    async query(statements) {
      const plans = statements.map(planOf);
      const results = await runSteps(statements.map((statement, index) => stepOf(statement, plans[index])));
      return statements.map((statement, index) => rowsOf(statement, plans[index], results[index] as Result));
    },
    async script(text) {
      if (!isSavepointCommand(text)) await runSteps([['script', text, null, null]]);
      else for (const command of text.split('; ')) await run(command, []);
    },
    // Such a client has no way to cancel, so a signal takes effect between two batches.
    cancel: () => {},
    release: () => {},
  };
}

/** This only saves an attempt. The function finds out itself if another statement gives no rows. */
function givesNoRows(text: string): boolean {
  return /^\s*(?:insert|update|delete|set|declare|move|close)\b/.test(text) && !/returning/i.test(text);
}

function planOf(statement: Statement): Prepared | undefined {
  if (!statement.repeated) return undefined;
  const text = withPlaceholders(statement);
  const known = prepared.get(text);
  if (known || !/^\s*(?:select|with|insert|update|delete)\b/i.test(text)) return known;
  if (prepared.size >= maxPrepared) prepared.clear();
  const plan = { name: `red_batch_${digestOf(text)}`, givesNoRows: givesNoRows(text) };
  prepared.set(text, plan);
  return plan;
}

function stepOf(statement: Statement, plan: Prepared | undefined): Step {
  const text = withPlaceholders(statement);
  const isScript = statement.forEffect || (plan?.givesNoRows ?? givesNoRows(text));
  const kind = isScript ? 'script' : statement.asLists || plan?.columns ? 'lists' : 'named';
  if (!plan) return [kind, withLiterals(statement), null, null];
  const values = statement.values.length > 0 ? sql`(${join(statement.values)})` : raw('');
  return [kind, `execute ${plan.name}${withLiterals(values)}`, plan.name, text];
}

function rowsOf({ asLists }: Statement, plan: Prepared | undefined, [named, lines]: Result): TextRow[] {
  if (plan && named) plan.columns = named;
  const columns = named ?? plan?.columns ?? [];
  const rows = (lines ?? []).map(fieldsOfRecord);
  return (asLists ? rows : rows.map((fields) => rowOf(columns, fields))) as TextRow[];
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
