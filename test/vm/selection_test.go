package vm_test

// quick is what `make test` runs on fq: the traps that the user-space hold cannot show, and one whole match.
var quick = []string{
	"TestAutoPicksFQAndNeedsOnlyTwoCapabilities",
	"TestAFullServerLosesNothingWhileDelaysChange",
	"TestADelayChangesWithoutReorderingOrSilence",
	"TestAThinTCPStreamIsHeldAsAccurately",
	"TestFragmentsStayTogether",
	"TestAControlPriorityPacketIsHeldToo",
	"TestAMultiQueueDeviceIsHeldAndRestored",
	"TestAStopLosesNoHeldPacketAndLeavesTheHostAsItWas",
	"TestPlayersDoNotShareAQueueInFQ",
}

// onlyOn has the tests that run on one kernel. Emulation is slow, and they are about the agent rather than the kernel.
// Any other test runs on every kernel.
var onlyOn = map[string][]string{
	"6.1": {
		"TestTheDemoEqualizes",
		"TestTheDemoCleansUpWhenInterrupted",
		"TestDoctorFindsWhatIsWrongWithTheHostAndChangesNothing",
		"TestDoctorSeesWhetherPlayersPacketsAreMatched",
		"TestRemovedFiltersArePutBack",
		"TestAReCreatedDeviceIsAttachedToAgain",
		"TestDeadServersLeaveTwoHundredOthersOnTime",
		"TestOtherEnginesAreTimedOnTheWireWhenAskedFor",
		"TestAnAdminsFQIsTunedInPlaceAndPutBack",
		"TestStackedDevicesAreHeld",
		"TestLeftoversAreTakenOver",
		"TestAnAdminsQdiscTreeIsKeptAndTheFallbackSaysWhy",
		"TestAnAdminsFiltersStayAndStillSeePackets",
		"TestTheUserSpaceHoldIsRepairedWhenItsDeviceIsChanged",
		"TestControlsAndLagsSurviveARestart",
	},
	"6.12": {
		"TestAManualLagAddsToTheAutomaticDelayUpToOneSecond",
		"TestADryRunNeedsNoPrivilegeAndDelaysNothing",
		"TestAFilterThatIsRemovedAgainIsReportedAndNotPutBackAtOnce",
		"TestAPlayerRoutedThroughAnotherDeviceIsReported",
		"TestAPlayerBehindAProxyOnThisHostIsReported",
		"TestDelaysOutlastAnRconOutageFor30SecondsAndComeBack",
		"TestAGameServerThatRestartsIsEqualizedAgain",
		"TestAFullDiskHarmsNeitherTheGameNorTheReport",
		"TestAFullMapIsReportedAndThoseInItKeepTheirDelay",
		"TestRefusalsAreOneClearLineAndChangeNothing",
		"TestDelaysThatHaveLapsedDoNotComeBackWithTheNextAgent",
		"TestADeviceThatTheNextAgentDoesNotHaveIsRestored",
		"TestAReloadChangesOnlyWhatHasChanged",
		"TestTenThousandJoinsAndLeavesLeakNothing",
		"TestOnlyRootAndTheGroupCanUseTheSocket",
		"TestStuckClientsAndAStuckLogStallNothing",
		"TestWithRconAloneOneAddressSharesTheSmallerDelay",
		"TestARefereesControlsReachThePackets",
		"TestPoliciesAndRampsReachThePackets",
	},
}
