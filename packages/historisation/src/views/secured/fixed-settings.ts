import type { Fragment } from '@red/core';
import { raw } from '@red/core/internal';

/** SET clauses for a function whose results and errors must not depend on the caller's session settings. */
export const fixedSettings: Fragment = raw(`
  set search_path = pg_catalog, pg_temp set client_min_messages = error
  set timezone = 'UTC' set datestyle = 'ISO, YMD' set intervalstyle = postgres set extra_float_digits = 1`);
