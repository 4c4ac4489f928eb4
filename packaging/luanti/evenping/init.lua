-- Pushes the list of players to the evenping agent every second.
-- It sends no pings: the game's average follows a change too slowly, and the agent times Luanti on the wire.

local url = minetest.settings:get("evenping.url") or "http://127.0.0.1:9466/v1/roster/luanti"
local token = minetest.settings:get("evenping.token")
local http = minetest.request_http_api()
if not http or not token then
	minetest.log("error", "[evenping] set secure.http_mods = evenping and evenping.token in minetest.conf")
	return
end

-- A player who may not interact is a spectator. A game's own mod can set "evenping:team" in a player's metadata.
local function list_players()
	local players = {}
	for _, player in ipairs(minetest.get_connected_players()) do
		local name = player:get_player_name()
		local address = minetest.get_player_ip(name)
		if address then
			table.insert(players, {
				addr = address,
				name = name,
				team = player:get_meta():get("evenping:team"),
				spectator = not minetest.check_player_privs(name, "interact"),
			})
		end
	end
	return players
end

local last_code = 200

local function log_if_new(result)
	if result.code ~= last_code and result.code ~= 200 then
		minetest.log("warning", ("[evenping] %s answers %d %s"):format(url, result.code, result.data))
	end
	last_code = result.code
end

local function push()
	http.fetch({
		url = url,
		method = "POST",
		timeout = 2,
		extra_headers = { "Authorization: Bearer " .. token, "Content-Type: application/json" },
		data = minetest.write_json({ players = list_players() }),
	}, log_if_new)
	minetest.after(1, push)
end

minetest.after(0, push)
