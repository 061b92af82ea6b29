import { expect, test } from "vitest";
import { addressOf, s3Objects } from "./s3.js";

test.for([
  ["runs", { AWS_REGION: "eu-west-1" }, "https://runs.s3.eu-west-1.amazonaws.com"],
  ["a.b.c", { AWS_DEFAULT_REGION: "eu-west-1" }, "https://s3.eu-west-1.amazonaws.com/a.b.c"],
  ["runs", { AWS_ENDPOINT_URL: "http://127.0.0.1:1/" }, "http://127.0.0.1:1/runs"],
  [
    "runs",
    { AWS_ENDPOINT_URL: "http://127.0.0.1:1", AWS_ENDPOINT_URL_S3: "http://127.0.0.1:2" },
    "http://127.0.0.1:2/runs",
  ],
] as const)("the bucket %s with %o is at %s", ([bucket, env, url]) => {
  expect(addressOf(bucket, env).url).toBe(url);
});

const env = { AWS_ACCESS_KEY_ID: "id", AWS_SECRET_ACCESS_KEY: "secret", AWS_ENDPOINT_URL: "http://127.0.0.1:1" };

test.for([
  ["s3://", env, "is not like s3://bucket/prefix"],
  ["s3://runs/a b", env, "is not like s3://bucket/prefix"],
  ["s3://runs/../other", env, "is not like s3://bucket/prefix"],
  ["s3://runs", { ...env, AWS_SECRET_ACCESS_KEY: "" }, "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"],
  ["s3://runs", { ...env, AWS_ENDPOINT_URL: "" }, "Set AWS_REGION"],
  ["s3://runs", { ...env, AWS_ENDPOINT_URL: "127.0.0.1:1" }, "AWS_ENDPOINT_URL is not an http or https URL"],
] as const)("%s with %o is refused", ([location, given, message]) => {
  expect(() => s3Objects(location, given)).toThrow(message);
});
