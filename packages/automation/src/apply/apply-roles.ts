import { setGuards } from '../storage/postgres/history-guards.js';
import type { RoleKind } from '../storage/postgres/role-kinds.js';
import { canRewriteHistory, setPrivileges } from '../storage/postgres/role-privileges.js';
import type { ApplyContext } from './planned-change.js';

const kinds = [
  { kind: 'loader', setting: 'loaders', one: 'a loader' },
  { kind: 'application', setting: 'applications', one: 'an application' },
] as const satisfies readonly { kind: RoleKind; setting: string; one: string }[];

/** Call it before the grants are given: they restore what a former loader or application still needs as a reader. */
export async function revokeFormerRoles({ db, warehouse, managed, step }: ApplyContext): Promise<void> {
  if (db.kind === 'memory') return;
  for (const { kind, setting, one } of kinds)
    for (const name of managed[setting]?.filter((role) => !warehouse[setting]?.includes(role)) ?? [])
      await step(async () => {
        if ((await setPrivileges(db, kind, name, 'revoke')) !== 'changed') return undefined;
        return { kind, name, action: 'remove', summary: `Take ${one}'s privileges from role "${name}"` };
      });
}

/** Call it after every step that creates objects, so that the privileges cover them all. */
export async function grantRoles({ db, warehouse, managed, step, note }: ApplyContext): Promise<void> {
  const { applications = [] } = warehouse;
  await step(async () => {
    const areWanted = applications.length > 0;
    if (db.kind === 'memory' || !(await setGuards(db, areWanted))) return undefined;
    const summary = `${areWanted ? 'Create' : 'Drop'} the triggers that keep applications from rewriting history`;
    return { kind: 'application', name: 'guards', action: areWanted ? 'create' : 'remove', summary };
  });
  for (const { kind, setting, one } of kinds)
    for (const name of warehouse[setting] ?? [])
      await step(async () => {
        const outcome = db.kind === 'postgres' ? await setPrivileges(db, kind, name, 'grant') : 'no role';
        if (outcome === 'no role')
          note(`The database has no role "${name}". Create it and apply again to make it ${one}.`);
        if (outcome !== 'changed') return undefined;
        const summary = `Give role "${name}" the privileges that it lacks as ${one}`;
        return { kind, name, action: managed[setting]?.includes(name) ? 'change' : 'create', summary };
      });
  for (const name of applications)
    if (db.kind === 'postgres' && (await canRewriteHistory(db, name)))
      note(
        `The application "${name}" can rewrite history: it is the owner, a superuser, or has privileges from elsewhere. Give it a role of its own.`,
      );
}
