import { writeFile } from 'node:fs/promises';
import { gatherFacts } from '../report/report-facts.js';
import { reportPage } from '../report/report-page.js';
import type { Session } from '../session/session.js';

export async function report(session: Session, { out }: { readonly out: string }): Promise<void> {
  const page = reportPage(await gatherFacts(session));
  if (out === '-') return void (await session.output.write(page));
  await writeFile(session.path(out), page);
  session.output.say(`Wrote ${out}.`);
}
