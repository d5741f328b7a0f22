import { activity } from '@red/audit';
import { RedError } from '@red/core';
import {
  type EditOptions,
  type EditResult,
  editsOf,
  lastChange,
  put,
  remove,
  update,
  versions,
} from '@red/historisation';
import { type Context, Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { z } from 'zod';
import type { Employee } from './employee.js';
import { type Account, readerOf, type Storage, type Work } from './storage.js';

type Env = { Variables: { user: Account } };

const statuses: Partial<Record<RedError['code'], 404 | 409 | 412 | 422>> = {
  EDIT_CONFLICT: 412,
  EDIT_INEFFECTIVE: 404,
  TRANSACTION_CONFLICT: 409,
  INVALID_OPTIONS: 422,
  INVALID_VALUE: 422,
  MISSING_COLUMN: 422,
  UNKNOWN_COLUMN: 422,
};

const listQuery = z.object({
  title: z.string().optional(),
  after: z.string().optional(),
  size: z.coerce.number().int().min(1).max(100).default(20),
});

/** The tenant comes from the login, and never from the request. */
function keyOf(context: Context<Env>): { tenant: string; id: string } {
  return { tenant: context.var.user.tenant, id: context.req.param('id') as string };
}

function requireHr({ role }: Account): void {
  if (role !== 'hr') throw new HTTPException(403, { message: 'Only HR may do this.' });
}

export function createService(storage: Storage, employee: Employee): Hono<Env> {
  const { db, transaction } = storage;
  const app = new Hono<Env>();

  /** An ETag is a `knownAt`. */
  async function edit(
    context: Context<Env>,
    make: (work: Work, options: EditOptions) => Promise<EditResult>,
  ): Promise<Response> {
    const { req } = context;
    requireHr(context.var.user);
    const ifUnchangedSince = req.header('if-match')?.replaceAll('"', '');
    const options = { from: req.query('from'), to: req.query('to'), ifUnchangedSince };
    const { id, knownAt } = await transaction(context.var.user, (work) => make(work, options));
    return context.json({ run: id }, 200, { etag: `"${knownAt}"` });
  }

  // A real service would take the user from its login, and not from a header.
  app.use(async (context, next) => {
    const user = await storage.account(context.req.header('x-user') ?? '');
    if (!user) throw new HTTPException(401, { message: 'There is no such account.' });
    context.set('user', user);
    await next();
  });

  app.get('/employees', async (context) => {
    const options = listQuery.parse(context.req.query());
    const rows = await transaction(context.var.user, ({ list }) => list(options));
    return context.json({ rows, next: rows[options.size - 1]?.id });
  });

  app.get('/employees/:id', async (context) => {
    // The token comes first. An edit between the two calls then gives a conflict, and is not overwritten.
    const etag = `"${await lastChange(db, employee, keyOf(context))}"`;
    const found = await versions(db, employee, keyOf(context), { reader: readerOf(context.var.user) });
    if (found.length === 0) throw new HTTPException(404, { message: 'There is no such employee.' });
    const periods = found.map(({ from, to, row: { title, salary } }) => ({ from, to, title, salary }));
    return context.json(periods, 200, { etag });
  });

  app.put('/employees/:id', async (context) => {
    const row = { ...(await context.req.json()), ...keyOf(context) };
    return edit(context, ({ red }, options) => put(red, employee, row, options));
  });

  app.patch('/employees/:id', async (context) => {
    const { approval, ...set } = await context.req.json();
    return edit(context, async ({ red, useApproval }, options) => {
      const run = await update(red, employee, keyOf(context), { ...options, set });
      // This rolls the transaction back, and the edit with it.
      if ('salary' in set && !(typeof approval === 'string' && (await useApproval(approval, run.id))))
        throw new HTTPException(403, {
          message: 'A change of salary needs an approval that has not been used.',
        });
      return run;
    });
  });

  app.delete('/employees/:id', (context) =>
    edit(context, ({ red }, options) => remove(red, employee, keyOf(context), options)),
  );

  // The feed has real values, so it is for HR, and only of what their own tenant's users did.
  app.get('/activity', async (context) => {
    requireHr(context.var.user);
    const { entries, next } = await activity(db, {
      user: await storage.accountsOf(context.var.user.tenant),
      tables: [...storage.trackedTables, editsOf(employee)],
      limit: listQuery.parse(context.req.query()).size,
      after: context.req.query('after'),
    });
    return context.json({
      entries: entries.map(({ at, user, table, key }) => ({ at, user, table, key })),
      next,
    });
  });

  app.delete('/account', async (context) => {
    await transaction(context.var.user, ({ deleteAccount }) => deleteAccount());
    return context.json({ message: 'Your account is closed.' }, 202);
  });

  app.onError((error, context) => {
    if (error instanceof HTTPException) return context.json({ message: error.message }, error.status);
    if (error instanceof SyntaxError) return context.json({ message: 'The body is not JSON.' }, 400);
    if (error instanceof z.ZodError) return context.json({ message: z.prettifyError(error) }, 422);
    const status = error instanceof RedError && statuses[error.code];
    if (status)
      return context.json({ code: error.code, message: error.message, fields: error.details.fields }, status);
    console.error(error);
    return context.json({ message: 'The request has failed.' }, 500);
  });
  return app;
}
