import { RedError } from '@red/core';
import { expect, test } from 'vitest';

test('an error from another copy of the package is recognised, and a look-alike is not', async () => {
  const { RedError: Copy } = await import('../src/red-error.js?copy');
  expect(Copy).not.toBe(RedError);
  const error = new Copy('CANCELLED', 'Stopped.', { details: { line: 2 } });
  expect(error instanceof RedError).toBe(true);
  expect(error).toMatchObject({ name: 'RedError', code: 'CANCELLED', details: { line: 2 } });
  for (const other of [Object.assign(new Error(), { name: 'RedError', code: 'CANCELLED' }), null, 'text']) {
    expect(other instanceof RedError).toBe(false);
  }
});
