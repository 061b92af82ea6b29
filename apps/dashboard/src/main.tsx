import type { CallerView } from "@purser/api/replies";
import { type JSX, render } from "preact";
import { Caller, token } from "./api.js";
import { useApi } from "./poll.js";
import { Shell } from "./shell.js";
import { SignIn } from "./sign-in.js";
import { applyTheme } from "./theme.js";
import { Loaded } from "./ui/loaded.js";

/** So that a token that has been withdrawn is noticed. */
const CHECK_MS = 10_000;

function Dashboard(): JSX.Element {
  const { data, error } = useApi<CallerView>("/internal/caller", CHECK_MS);
  if (error?.code === "unauthorized") return <SignIn refusal={token.get() && "The API does not know that token."} />;
  if (error?.code === "insufficient_scope") return <SignIn refusal='That token lacks the scope "read".' />;
  return (
    <Loaded from={data ? { data } : { error }}>
      {(caller) => (
        <Caller.Provider value={caller}>
          <Shell />
        </Caller.Provider>
      )}
    </Loaded>
  );
}

applyTheme();
render(<Dashboard />, document.body);
