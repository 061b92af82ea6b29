import { z } from "zod";
import { describeApi } from "../openapi.js";
import { type Route, route } from "../route.js";
import { analysisRoute } from "./analysis.js";
import { approvalRoutes } from "./approvals.js";
import { artifactRoutes } from "./artifacts.js";
import { callRoutes } from "./calls.js";
import { capRoutes } from "./caps.js";
import { caseRoute } from "./case.js";
import { controlRoutes } from "./controls.js";
import { eventRoute } from "./events.js";
import { findRoutes } from "./find.js";
import { liveRoutes } from "./live.js";
import { memoryRoutes } from "./memories.js";
import { overviewRoutes } from "./overview.js";
import { processRoute } from "./processes.js";
import { progressRoute } from "./progress.js";
import { recordRoutes } from "./records.js";
import { rerunRoutes } from "./reruns.js";
import { reuseRoute } from "./reuse.js";
import { roleRoutes } from "./roles.js";
import { runRoutes } from "./runs.js";
import { scheduleRoutes } from "./schedules.js";
import { shardRoute } from "./shards.js";
import { standingRoute } from "./standing.js";
import { tenantRoutes } from "./tenants.js";
import { threadRoutes } from "./threads.js";
import { webhookRoutes } from "./webhooks.js";

export const ROUTES: Route[] = [
  ...runRoutes,
  ...findRoutes,
  ...liveRoutes,
  ...rerunRoutes,
  eventRoute,
  ...recordRoutes,
  ...callRoutes,
  progressRoute,
  analysisRoute,
  caseRoute,
  ...approvalRoutes,
  ...threadRoutes,
  ...memoryRoutes,
  reuseRoute,
  ...capRoutes,
  ...tenantRoutes,
  ...artifactRoutes,
  ...roleRoutes,
  shardRoute,
  processRoute,
  standingRoute,
  ...overviewRoutes,
  ...controlRoutes,
  ...scheduleRoutes,
  ...webhookRoutes,
  route({
    name: "getOpenApi",
    method: "GET",
    path: "/openapi.json",
    summary: "This document",
    scope: "read",
    about: "api",
    reply: z.record(z.string(), z.unknown()),
    handle: async () => describeApi(ROUTES),
  }),
];
