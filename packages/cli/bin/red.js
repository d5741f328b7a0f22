#!/usr/bin/env node
// npm links a bin only if it exists, and in a fresh clone dist/ does not.
import { runProcess } from '../dist/internal/index.js';

await runProcess();
