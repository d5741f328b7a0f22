import { writeFile } from 'node:fs/promises';
import { gatherFacts } from '../report/report-facts.js';
import { reportPage } from '../report/report-page.js';
import { failureWording } from '../session/reword-failures.js';
import type { Session } from '../session/session.js';

export async function report(session: Session, { out }: { readonly out: string }): Promise<void> {
  const warehouse = await session.warehouse();
  const db = await session.openToChange();
  const facts = await gatherFacts(db, warehouse, session.wordingOf('load'), session.signal);
  const page = reportPage(facts, await failureWording(session, db));
  if (out === '-') return void (await session.output.write(page));
  await writeFile(session.path(out), page);
  session.output.say(`Wrote ${out}.`);
}
