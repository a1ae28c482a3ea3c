// Package discordtest simulates Discord for one bot, over real WebSocket and
// REST (API v10) on loopback. It follows Discord's documentation and was never
// compared with the live service.
//
// [New] starts a small world: the bot, an author, their DM, and a guild with a
// text channel. Grow it with [Server.AddChannel] and its kin, speak in it with
// [Server.DM], [Server.Mention] and [Server.Post], break it with [Server.Fail],
// [Server.FailGateway] and [Server.Inject], and watch it with [Server.Wait].
//
// A [Post] can carry files, which are served under signed URLs that last a day;
// see [File], [Server.FailDownload] and [Server.Downloads].
//
// The bot can upload files, edit and delete its messages, react, and show buttons.
// [Server.Show] gives a message as it reads now, and [Server.Press] clicks a button.
//
// Ids are decimal strings. Every method is safe for concurrent use. Naming a
// user, guild, role, channel or message that was never made is a bug in the
// caller, and panics.
//
// This package is for users of the library.
package discordtest
