import type { Fragment } from '@red/core';
import { raw } from '@red/core/internal';

/** The settings of a function whose values and errors must not depend on its caller's. */
export const fixedSettings: Fragment = raw(`
  set search_path = pg_catalog, pg_temp set client_min_messages = error
  set timezone = 'UTC' set datestyle = 'ISO, YMD' set intervalstyle = postgres set extra_float_digits = 1`);
