import { RedError } from '@red/core';
import { type EditResult, lastChange, put, remove, update, versions } from '@red/historisation';
import { type Context, Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { employee } from './employee.js';
import type { Storage } from './storage.js';

const statuses: Partial<Record<RedError['code'], 404 | 409 | 412 | 422>> = {
  EDIT_CONFLICT: 412,
  EDIT_INEFFECTIVE: 404,
  TRANSACTION_CONFLICT: 409,
  INVALID_OPTIONS: 422,
  INVALID_VALUE: 422,
  MISSING_COLUMN: 422,
  UNKNOWN_COLUMN: 422,
};

/** An ETag is a `knownAt`. A real service would take the user from its login, and not from a header. */
function optionsOf({
  req,
}: Context): Record<'from' | 'to' | 'user' | 'ifUnchangedSince', string | undefined> {
  const ifUnchangedSince = req.header('if-match')?.replaceAll('"', '');
  return { from: req.query('from'), to: req.query('to'), user: req.header('x-user'), ifUnchangedSince };
}

function edited(context: Context, { id, knownAt }: EditResult): Response {
  return context.json({ run: id }, 200, { etag: `"${knownAt}"` });
}

export function createService({ db, transaction }: Storage): Hono {
  const app = new Hono();

  app.get('/employees/:id', async (context) => {
    // The token comes first. An edit between the two calls then gives a conflict, and is not overwritten.
    const etag = `"${await lastChange(db, employee, context.req.param())}"`;
    const found = await versions(db, employee, context.req.param());
    const periods = found.map(({ from, to, row: { title, salary } }) => ({ from, to, title, salary }));
    return context.json(periods, periods.length > 0 ? 200 : 404, { etag });
  });

  app.put('/employees/:id', async (context) => {
    const row = { ...(await context.req.json()), ...context.req.param() };
    return edited(context, await put(db, employee, row, optionsOf(context)));
  });

  app.patch('/employees/:id', async (context) => {
    const { approval, ...set } = await context.req.json();
    const edit = await transaction(async ({ red, useApproval }) => {
      const run = await update(red, employee, context.req.param(), { ...optionsOf(context), set });
      // This rolls the transaction back, and the edit with it.
      if ('salary' in set && !(typeof approval === 'string' && (await useApproval(approval, run.id))))
        throw new HTTPException(403, {
          message: 'A change of salary needs an approval that has not been used.',
        });
      return run;
    });
    return edited(context, edit);
  });

  app.delete('/employees/:id', async (context) =>
    edited(context, await remove(db, employee, context.req.param(), optionsOf(context))),
  );

  app.onError((error, context) => {
    if (error instanceof HTTPException) return context.json({ message: error.message }, error.status);
    if (error instanceof SyntaxError) return context.json({ message: 'The body is not JSON.' }, 400);
    const status = error instanceof RedError && statuses[error.code];
    if (status)
      return context.json({ code: error.code, message: error.message, fields: error.details.fields }, status);
    console.error(error);
    return context.json({ message: 'The request has failed.' }, 500);
  });
  return app;
}
