import { writeFile } from 'node:fs/promises';
import { gatherFacts } from '../report/report-facts.js';
import { reportPage } from '../report/report-page.js';
import type { Session } from '../session/session.js';

export async function report(session: Session, { out }: { readonly out: string }): Promise<void> {
  const warehouse = await session.warehouse();
  const facts = await gatherFacts(await session.toChange(), warehouse, session.signal);
  const page = reportPage(facts, session.loadWording());
  if (out === '-') return void (await session.output.write(page));
  await writeFile(session.path(out), page);
  session.output.say(`Wrote ${out}.`);
}
